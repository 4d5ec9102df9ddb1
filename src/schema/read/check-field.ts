import { isThenable } from '../../core/maybe-promise';
import { describeFailure } from '../describe-value';
import type { Checks, Rule } from '../model';
import { isNullText } from './convert';
import { type FieldPlan, type Instance, sentFor } from './field-plan';
import { inRounds } from './in-rounds';
import type { Path, Reading } from './reading';

/** Runs a field's validators on the finished instance, which they may look at as a whole. */
export function checkField(
  plan: FieldPlan,
  { rules, optional, condition }: Checks,
  input: Instance,
  instance: Instance,
  reading: Reading,
): void {
  if (condition) {
    settleNull(plan, condition, input, instance);
    if (!condition(instance, instance[plan.key])) return;
  }
  const value = instance[plan.key];
  // Whether an unconditional field may be absent or null was decided when it was read.
  const settled = !condition && plan.role !== 'hidden' && (value === undefined || value === null);
  if (settled && optional) return;

  const before = reading.failures;
  for (const rule of rules) {
    if (settled && !rule.conditional) continue;
    // The message for one keyword states them all, and a custom validator may cost a query.
    if (reading.failures > before && (!rule.builtIn || plan.keywordRules.has(rule))) continue;
    if (rule.each && isList(value)) checkItems(rule, plan, instance, value, reading);
    else {
      const verdict = rule.test(value, instance, value);
      if (verdict !== true) judge(verdict, rule, plan, instance, value, [plan.name], reading);
    }
  }
}

/** Under `@ValidateIf`, null is a value if the condition lets it through, and otherwise absent. */
function settleNull(
  plan: FieldPlan,
  condition: NonNullable<Checks['condition']>,
  input: Instance,
  instance: Instance,
): void {
  const sent = sentFor(plan, input);
  if (!plan.takesNull || (sent !== null && (plan.takesText || !isNullText(sent)))) return;
  const [had, absent] = [plan.key in instance, instance[plan.key]];
  instance[plan.key] = null;
  if (!condition(instance, null)) return;
  if (had) instance[plan.key] = absent;
  else delete instance[plan.key];
}

type List = unknown[] | Set<unknown> | Map<string, unknown>;

const isList = (value: unknown): value is List =>
  Array.isArray(value) || value instanceof Set || value instanceof Map;

function checkItems(rule: Rule, plan: FieldPlan, instance: Instance, list: List, reading: Reading) {
  const items = Array.isArray(list) ? list : [...list.values()];
  const keys = list instanceof Map ? [...list.keys()] : undefined;
  const checkItem = (index: number, here: Reading) => {
    const verdict = rule.test(items[index], instance, list);
    if (verdict === true) return;
    judge(verdict, rule, plan, instance, items[index], [plan.name, keys?.[index] ?? index], here);
  };
  inRounds(items.length, checkItem, reading);
}

function judge(
  verdict: unknown,
  rule: Rule,
  plan: FieldPlan,
  instance: Instance,
  item: unknown,
  below: Path,
  reading: Reading,
): void {
  if (isThenable(verdict)) {
    void reading.later(verdict, (passed, then) =>
      judge(passed, rule, plan, instance, item, below, then),
    );
  } else if (!verdict) {
    reading.report(() => {
      const fromSchema = below.length > 1 ? plan.expectedItem : plan.expected;
      const expected = plan.keywordRules.has(rule) ? fromSchema : () => rule.meaning.words;
      return describeFailure(rule.message(instance, instance[plan.key]), expected, item);
    }, below);
  }
}
