const address = { street: '5 Quay Road', city: 'Cork', country: 'IE' };

/** The calls of two turns, written for these samples; no model produced them. One is invalid. */
export const SCRIPT = [
  [
    { id: 'call_1', name: 'findOrder', args: { id: 'A-1042' } },
    { id: 'call_2', name: 'checkStock', args: { sku: 'LAMP-7' } },
    { id: 'call_3', name: 'shipOrder', args: { id: 'A-1042', address, speed: 'fast' } },
  ],
  [
    { id: 'call_4', name: 'shipOrder', args: { id: 'A-1042', address, speed: 'express' } },
    { id: 'call_5', name: 'addNote', args: { id: 'A-1042', note: 'Upgraded to express.' } },
    { id: 'call_6', name: 'findOrder', args: { id: 'A-1042' } },
  ],
];

export const ANSWER = 'Order A-1042 is on its way.';
