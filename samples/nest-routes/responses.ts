import {
  type ArgumentsHost,
  type CallHandler,
  Catch,
  ConflictException,
  type ExecutionContext,
} from '@nestjs/common';
import { BaseExceptionFilter } from '@nestjs/core';
import { DatabaseError } from 'pg';
import { map } from 'rxjs';

/** Hides card numbers, wherever in a response they are. */
export class RedactCards {
  intercept(_context: ExecutionContext, next: CallHandler<unknown>) {
    const redact = (body: unknown) =>
      body && (JSON.parse(JSON.stringify(body).replace(/(\d{4} ){3}\d{4}/g, '[card]')) as unknown);
    return next.handle().pipe(map(redact));
  }
}

const UNIQUE_VIOLATION = '23505';

@Catch(DatabaseError)
export class ConflictFilter extends BaseExceptionFilter {
  override catch(error: DatabaseError, host: ArgumentsHost) {
    const isTaken = error.code === UNIQUE_VIOLATION;
    super.catch(isTaken ? new ConflictException('That name is taken.') : error, host);
  }
}
