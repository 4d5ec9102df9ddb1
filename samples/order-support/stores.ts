// In-memory stand-ins for a database and a warehouse API, with a little latency.
import { setTimeout as latency } from 'node:timers/promises';

export interface Order {
  id: string;
  sku: string;
  status: 'paid' | 'shipped';
  shipping?: string;
  notes: string[];
}

export class OrderStore {
  private readonly orders: Order[] = [
    { id: 'A-1042', sku: 'LAMP-7', status: 'paid', notes: [] },
    { id: 'A-1043', sku: 'DESK-2', status: 'shipped', notes: [] },
  ];

  async find(id: string): Promise<Order | undefined> {
    await latency(40);
    return structuredClone(this.orders.find((order) => order.id === id));
  }

  async save(order: Order): Promise<void> {
    await latency(20);
    this.orders[this.orders.findIndex(({ id }) => id === order.id)] = order;
  }
}

export class Warehouse {
  private readonly stock = new Map([
    ['LAMP-7', 12],
    ['DESK-2', 0],
  ]);

  async count(sku: string): Promise<number> {
    await latency(60);
    return this.stock.get(sku) ?? 0;
  }
}
