// Ordinary class-validator DTOs, as an HTTP controller would use them. They know nothing of tools.
import 'reflect-metadata';
import { Type } from 'class-transformer';
import {
  IsEnum,
  IsISO31661Alpha2,
  IsNotEmpty,
  IsOptional,
  IsString,
  Matches,
  ValidateNested,
} from 'class-validator';

export const ORDER_ID = /^A-\d{4}$/;

export enum Speed {
  Standard = 'standard',
  Express = 'express',
}

export class AddressDto {
  @IsString()
  @IsNotEmpty()
  street!: string;

  @IsString()
  @IsNotEmpty()
  city!: string;

  @IsISO31661Alpha2()
  country!: string;
}

export class ShipOrderDto {
  @Matches(ORDER_ID)
  id!: string;

  @ValidateNested()
  @Type(() => AddressDto)
  address!: AddressDto;

  @IsOptional()
  @IsEnum(Speed)
  speed: Speed = Speed.Standard;
}
