// A module for `toolbind serve`.
import { createDispatcher } from '../order-support/dispatcher';

export default createDispatcher();
