export async function collect(stream) {
  const calls = [];
  for await (const call of stream) calls.push(call);
  return calls;
}

/** The call with arguments that came as JSON text decoded. `null` is none, as in `dispatch`. */
export function decoded(call) {
  const args = call.arguments ?? {};
  return { ...call, arguments: typeof args === 'string' ? (JSON.parse(args || '{}') ?? {}) : args };
}

export const codes = (calls) => calls.map((call) => call.error?.code);
