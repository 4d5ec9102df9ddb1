import { Controller, Get } from '@nestjs/common';
import { Throttle } from '@nestjs/throttler';
import { Tool } from 'toolbind';
import { Database } from './database';

@Controller('reports')
export class ReportsController {
  constructor(private readonly database: Database) {}

  @Tool('Counts all notes, by status.')
  @Throttle({ default: { limit: 5 } })
  @Get('notes')
  countNotes() {
    return this.database.query('SELECT status, count(*) FROM notes GROUP BY 1 ORDER BY 1');
  }
}
