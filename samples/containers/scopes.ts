import { asFunction, asValue, createContainer } from 'awilix';
import { Container as Inversify } from 'inversify';
import type { DispatchOptions } from 'toolbind';
import { container as tsyringe } from 'tsyringe';
import { Container as TypeDI } from 'typedi';
import { Cart, Session } from './cart';

// Registered with factories, so that one class can serve four containers.
tsyringe.register(Cart, { useFactory: (scope) => new Cart(scope.resolve(Session)) });

const inversify = new Inversify();
inversify.bind(Cart).toResolvedValue((session: Session) => new Cart(session), [Session]);

TypeDI.set({
  id: Cart,
  factory: (scope: ReturnType<typeof TypeDI.of>) => new Cart(scope.get(Session)),
});

const awilix = createContainer().register({
  Cart: asFunction(({ session }: { session: Session }) => new Cart(session)).scoped(),
});

/** By container: opens a scope for one request, and gives the options to dispatch with. */
export const scopes: Record<string, (session: Session) => DispatchOptions> = {
  tsyringe(session) {
    const scope = tsyringe.createChildContainer().registerInstance(Session, session);
    return { resolve: (type) => scope.resolve(type) };
  },
  inversify(session) {
    const scope = new Inversify({ parent: inversify });
    scope.bind(Session).toConstantValue(session);
    return { resolve: (type) => scope.getAsync(type) };
  },
  typedi(session) {
    const scope = TypeDI.of(crypto.randomUUID()).set(Session, session);
    return { resolve: (type) => scope.get(type) };
  },
  awilix(session) {
    const scope = awilix.createScope().register({ session: asValue(session) });
    return { resolve: (type) => scope.resolve(type.name) };
  },
};
