const warned = new Set<string>();

function warnOnce(code: string, message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, { type: 'ToolbindWarning', code });
}

export function warnOfWeakDescription(origin: string, name: string): void {
  warnOnce(
    'TOOLBIND_SHORT_DESCRIPTION',
    `${origin}: the description of "${name}" is missing or very short. Models choose tools by ` +
      'it: say what the tool does and when to use it.',
  );
}

export function warnOfNoTools(): void {
  warnOnce(
    'TOOLBIND_NO_TOOLS',
    'No class with a @Tool method has been loaded. TypeScript drops an import that is only used ' +
      "as a type: write import './orders', or pass ToolRegistry.of(Orders).",
  );
}
