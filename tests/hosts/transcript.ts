/** What every sample in samples/frameworks prints. */
export const TRANSCRIPT = `call_1 {"id":"A-1042","sku":"LAMP-7","status":"paid","notes":[]}
call_2 12
call_3 Error: speed: expected one of "standard" or "express", got "fast".
call_4 Order A-1042 ships express to Cork, IE.
call_5 Noted.
call_6 {"id":"A-1042","sku":"LAMP-7","status":"shipped","notes":["Upgraded to express."],"shipping":"express to Cork, IE"}
Order A-1042 is on its way.
`;
