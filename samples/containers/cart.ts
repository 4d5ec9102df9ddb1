import { setImmediate as otherWork } from 'node:timers/promises';
import { Param, Tool } from 'toolbind';

/** One request's user. */
export class Session {
  constructor(readonly user: string) {}
}

/** A request-scoped service. */
export class Cart {
  private readonly items: string[] = [];

  constructor(private readonly session: Session) {}

  @Tool('Adds a product to the cart, and lists the cart.')
  async addToCart(@Param('product') product: string): Promise<string> {
    this.items.push(product);
    await otherWork();
    return `${this.session.user}: ${this.items.join(', ')}`;
  }
}
