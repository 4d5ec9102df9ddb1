// A route and a provider's method that run exactly once, with @nestjs-cls/transactional on TypeORM.
import {
  ClsPluginTransactional,
  Propagation,
  Transactional,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import {
  ConflictException,
  Controller,
  type DynamicModule,
  Injectable,
  Param,
  ParseIntPipe,
  Post,
} from '@nestjs/common';
import { ClsModule, type ClsModuleOptions } from 'nestjs-cls';
import type { Pool } from 'pg';
import { Tool, Param as ToolParam } from 'toolbind';
import { ToolbindModule } from 'toolbind/nestjs';
import { PostgresJournal, PostgresTransactions } from 'toolbind/postgres';
import { DataSource } from 'typeorm';

@Injectable()
export class Payments {
  constructor(private readonly host: TransactionHost<TransactionalAdapterTypeOrm>) {}

  @Tool({ description: 'Books a payment to the supplier.', transactional: true })
  @Transactional()
  async book(@ToolParam('cents') cents: number): Promise<string> {
    await this.host.tx.query('INSERT INTO payments (cents) VALUES ($1)', [cents]);
    const [{ total }] = await this.host.tx.query<[{ total: string }]>(
      'SELECT sum(cents) AS total FROM payments',
    );
    if (Number(total) > 10_000) throw new ConflictException('That is over the budget.');
    return 'Paid.';
  }
}

@Controller('payments')
export class PaymentsController {
  constructor(private readonly payments: Payments) {}

  @Tool({ description: 'Pays an amount to the supplier.', transactional: true })
  @Post(':cents')
  pay(@Param('cents', ParseIntPipe) cents: number) {
    return this.payments.book(cents);
  }
}

const toolbindOn = (pool: Pool) =>
  ToolbindModule.forRootAsync<{ user: { id: string } }>({
    inject: [TransactionHost],
    async useFactory(host: TransactionHost<TransactionalAdapterTypeOrm>) {
      const transactions = new PostgresTransactions((work) =>
        host.withTransaction(Propagation.RequiresNew, () =>
          work((sql, values) => host.tx.query(sql, values)),
        ),
      );
      const journal = new PostgresJournal(pool);
      await journal.createTables();
      await transactions.createTables();
      // ClsModule always adds a global interceptor, which the tools of providers do not need.
      const providersSkip = ['ClsInterceptor', '(unnamed)'];
      return { journal, transactions, providersSkip, principal: (request) => request.user.id };
    },
  });

/** `pool` is for the journal. `mounted` says how requests get their context: by middleware, a guard or an interceptor. */
export function appModule(
  source: DataSource,
  pool: Pool,
  mounted: ClsModuleOptions,
): DynamicModule {
  const database = {
    module: class DatabaseModule {},
    providers: [{ provide: DataSource, useValue: source }],
    exports: [DataSource],
  };
  const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
  const plugins = [new ClsPluginTransactional({ imports: [database], adapter })];
  return {
    module: class AppModule {},
    imports: [ClsModule.forRoot({ global: true, plugins, ...mounted }), toolbindOn(pool)],
    controllers: [PaymentsController],
    providers: [Payments],
  };
}
