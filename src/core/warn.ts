/** Emits a process warning, which a program can pick out or silence by its `code`. */
export function warn(code: `TOOLBIND_${string}`, message: string): void {
  process.emitWarning(message, { type: 'ToolbindWarning', code });
}

const warned = new Set<string>();

/** `warn`, unless this message has been given before. */
export function warnOnce(code: `TOOLBIND_${string}`, message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  warn(code, message);
}
