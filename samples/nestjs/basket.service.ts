import { setTimeout as latency } from 'node:timers/promises';
import { Inject, Injectable, NotFoundException, Scope, UseGuards } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { ApiProperty, PickType } from '@nestjs/swagger';
import { IsInt, IsString, Min } from 'class-validator';
import { Parallel, Param, Tool } from 'toolbind';
import { Role, RoleGuard, type UserRequest } from './auth';

export class ItemDto {
  @ApiProperty({ description: 'The product code, such as LAMP-7.' })
  @IsString()
  sku!: string;

  @IsInt()
  @Min(1)
  quantity!: number;
}

export class SkuDto extends PickType(ItemDto, ['sku']) {}

/** An in-memory stand-in for a database, with a little latency. */
@Injectable()
export class BasketStore {
  private readonly baskets = new Map<string, ItemDto[]>();

  async of(user: string): Promise<ItemDto[]> {
    await latency(10);
    if (!this.baskets.has(user)) this.baskets.set(user, []);
    return this.baskets.get(user)!;
  }
}

@Injectable({ scope: Scope.REQUEST })
export class BasketService {
  constructor(
    @Inject(REQUEST) private readonly request: UserRequest,
    private readonly store: BasketStore,
  ) {}

  @Tool("Adds a product to the user's basket.")
  async addItem(@Param() item: ItemDto) {
    const basket = await this.store.of(this.request.user.name);
    basket.push(item);
    return 'Added.';
  }

  @Tool('Makes a product in the basket free of charge.')
  @UseGuards(RoleGuard)
  @Role('staff')
  async waivePrice(@Param() { sku }: SkuDto) {
    const { items } = await this.showBasket();
    if (!items.some((item) => item.sku === sku)) throw new NotFoundException(`No ${sku} here.`);
    return `${sku} is free.`;
  }

  @Tool("Lists what is in the user's basket.")
  @Parallel()
  async showBasket() {
    const items = await this.store.of(this.request.user.name);
    return { owner: this.request.user.name, items };
  }
}
