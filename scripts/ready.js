import { makeReady } from './checkout.js';

makeReady();
