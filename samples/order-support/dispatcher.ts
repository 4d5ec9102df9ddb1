import { Dispatcher, type DispatcherOptions, ToolRegistry } from 'toolbind';
import { container } from 'tsyringe';
import { OrderSupport } from './order-support';
import { OrderStore, Warehouse } from './stores';

/** A dispatcher over the order-support tools, with a container and stores of its own. */
export function createDispatcher(options: DispatcherOptions = {}): Dispatcher {
  const services = container
    .createChildContainer()
    .registerSingleton(OrderStore)
    .registerSingleton(Warehouse)
    .register(OrderSupport, {
      useFactory: (scope) => new OrderSupport(scope.resolve(OrderStore), scope.resolve(Warehouse)),
    });
  return new Dispatcher({
    registry: ToolRegistry.of(OrderSupport),
    resolve: (type) => services.resolve(type),
    ...options,
  });
}
