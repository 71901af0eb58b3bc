// Tokens and dollars in words, for the extension and the chat page.

import type { Totals, UsageView } from "./protocol";
import { count } from "./text";

/** Sums below a dime get the digits that tell them from nothing. */
export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function priceOf({ cost, knownCost }: Pick<Totals, "cost" | "knownCost">): string {
  if (cost !== null) return dollars(cost);
  return knownCost > 0 ? `over ${dollars(knownCost)}` : "cost unknown";
}

/** How full the model's window is. */
export function tokenUse({ input, output, cached, left }: UsageView): string {
  return `${short(input + output)} used · ${short(cached)} cached · ${short(left)} left`;
}

/** What the turn and the conversation have cost, on one line. */
export function spending({ turn, total }: UsageView): string {
  const tokens = ({ input, output }: Totals) => short(input + output);
  return total.cost === null && total.knownCost === 0
    ? `Turn ${tokens(turn)} · Total ${tokens(total)} · ${priceOf(total)}`
    : `Turn ${tokens(turn)}, ${priceOf(turn)} · Total ${tokens(total)}, ${priceOf(total)}`;
}

export function spendingInFull({ turn, total }: UsageView): string {
  return `This turn: ${inFull(turn)}\nThis conversation: ${inFull(total)}`;
}

function inFull(totals: Totals): string {
  const { requests, input, cached, cacheWrite, output } = totals;
  const cache = `${short(cached)} read from the cache, ${short(cacheWrite)} written to it`;
  return `${count(requests, "request")}, ${short(input)} tokens in (${cache}), ${short(output)} out, ${priceOf(totals)}`;
}

function short(tokens: number): string {
  return tokens.toLocaleString("en", { notation: "compact" });
}
