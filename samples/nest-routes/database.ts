import { Injectable } from '@nestjs/common';
import { Pool } from 'pg';

/** Postgres, at DATABASE_URL. */
@Injectable()
export class Database {
  readonly pool = new Pool({ connectionString: process.env.DATABASE_URL });

  async query<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.pool.query(sql, values)).rows as Row[];
  }

  /** Starts afresh: user 1 is the admin, and each user has the note with their own id. */
  async seed(users: number): Promise<void> {
    await this.query(`
      DROP TABLE IF EXISTS notes, users;
      CREATE TABLE users (id int PRIMARY KEY, name text UNIQUE, email text, role text, password text);
      CREATE TABLE notes (
        id serial PRIMARY KEY, owner int REFERENCES users ON DELETE CASCADE, text text, status text);
      INSERT INTO users SELECT n, 'user' || n, 'user' || n || '@example.com',
        CASE n WHEN 1 THEN 'admin' ELSE 'member' END, 'hash' FROM generate_series(1, ${users}) n;
      INSERT INTO notes (owner, text, status)
        SELECT id, 'Note of ' || name, 'open' FROM users ORDER BY id;`);
  }

  onModuleDestroy(): Promise<void> {
    return this.pool.end();
  }
}
