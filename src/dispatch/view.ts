// A view must do what a subclass of Dispatcher does, so it is a proxy of the dispatcher and no copy.

type Method = (...args: unknown[]) => unknown;

/** True of the `this` that an overridden `dispatch` gets, and of the views made from that. */
const INSIDE_OVERRIDE = Symbol('inside override');

/** `original` with some members replaced. `base` is the prototype that subclasses derive from. */
export function viewWith<Original extends object>(
  original: Original,
  base: { dispatch: unknown },
  members: Record<PropertyKey, unknown>,
): Original {
  const isBaseMember = (key: PropertyKey) => Object.hasOwn(base, key);
  /** A method that is assigned to the view, as by a spy, must leave the dispatcher as it is. */
  const assigned = new Map<PropertyKey, unknown>();
  // An override may itself make a view and dispatch through it, which must not lead back into it.
  const isInsideOverride = Reflect.get(original, INSIDE_OVERRIDE) === true;

  return new Proxy(thawed(original), {
    get(target, key, view: Original): unknown {
      if (Object.hasOwn(members, key)) return members[key];
      if (key === INSIDE_OVERRIDE) return isInsideOverride;
      if (!isBaseMember(key)) return Reflect.get(target, key, view);
      if (assigned.has(key)) return assigned.get(key);
      // Not the instance's: `this.dispatch = this.dispatch.bind(this)` would lead past the view.
      const member: unknown = Reflect.get(Object.getPrototypeOf(target) as object, key, view);
      if (key !== 'dispatch' || member === base.dispatch) return member;
      if (isInsideOverride) return base.dispatch;
      return (...args: unknown[]) => (member as Method).apply(markedInside(view), args);
    },
    set(target, key, value, view) {
      if (!isBaseMember(key)) return Reflect.set(target, key, value, view);
      assigned.set(key, value);
      return true;
    },
    deleteProperty: (target, key) => assigned.delete(key) || Reflect.deleteProperty(target, key),
  });
}

function markedInside<View extends object>(view: View): View {
  return new Proxy(view, {
    get: (target, key): unknown => key === INSIDE_OVERRIDE || Reflect.get(target, key),
  });
}

/** A proxy may not replace the fields of a frozen object, so it stands in front of a copy. */
function thawed<T extends object>(object: T): T {
  if (!Object.isFrozen(object)) return object;
  return Object.assign(Object.create(Object.getPrototypeOf(object) as object) as T, object);
}
