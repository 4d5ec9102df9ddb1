import { Matches, MaxLength } from 'class-validator';
import { Parallel, Param, Tool, ToolError } from 'toolbind';
import { ORDER_ID, ShipOrderDto } from './dto';
import { type Order, OrderStore, Warehouse } from './stores';

export class OrderSupport {
  constructor(
    private readonly orders: OrderStore,
    private readonly warehouse: Warehouse,
  ) {}

  @Tool('Looks up one order by its number. Use it before changing an order.')
  @Parallel()
  async findOrder(@Param('id', 'The order number, such as A-1042.') id: string): Promise<Order> {
    const order = await this.orders.find(id);
    if (!order) throw new ToolError(`No order ${id}.`);
    return order;
  }

  @Tool('Counts how many of a product are in the warehouse.')
  @Parallel()
  checkStock(@Param('sku', 'The product code, such as LAMP-7.') sku: string): Promise<number> {
    return this.warehouse.count(sku);
  }

  @Tool('Ships a paid order to an address.')
  async shipOrder(@Param() { id, address, speed }: ShipOrderDto): Promise<string> {
    const order = await this.findOrder(id);
    if (order.status !== 'paid') throw new ToolError(`Order ${id} has already been shipped.`);
    const shipping = `${speed} to ${address.city}, ${address.country}`;
    await this.orders.save({ ...order, status: 'shipped', shipping });
    return `Order ${id} ships ${shipping}.`;
  }

  @Tool('Adds a note to an order, for the support team.')
  async addNote(
    @Param('id', { validate: [Matches(ORDER_ID)] }) id: string,
    @Param('note', { validate: [MaxLength(200)] }) note: string,
  ): Promise<string> {
    const order = await this.findOrder(id);
    await this.orders.save({ ...order, notes: [...order.notes, note] });
    return 'Noted.';
  }
}
