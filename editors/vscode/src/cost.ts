// Tokens and dollars in words, for the extension and the chat page.

import type { Totals, UsageView } from "./protocol";
import { count } from "./text";

/** Sums below a dime get the digits that tell them from nothing. */
export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function priceOf({
  cost,
  knownCost,
  isEstimate,
}: Pick<Totals, "cost" | "knownCost" | "isEstimate">): string {
  if (cost !== null) return about(dollars(cost), isEstimate);
  return knownCost > 0 ? `over ${about(dollars(knownCost), isEstimate)}` : "cost unknown";
}

/** How full the model's window is. */
export function tokenUse({ input, output, cached, left }: UsageView): string {
  return `${short(input + output)} used · ${short(cached)} cached · ${short(left)} left`;
}

/** What the turn and the conversation have cost, as the two parts of one line. */
export function spending({ turn, total }: UsageView): [turn: string, total: string] {
  const tokens = ({ input, output }: Totals) => short(input + output);
  if (total.cost !== null || total.knownCost > 0) {
    return [`Turn ${tokens(turn)}, ${priceOf(turn)} · `, `Total ${tokens(total)}, ${priceOf(total)}`];
  }
  return [
    `Turn ${about(tokens(turn), turn.isEstimate)} · `,
    `Total ${about(tokens(total), total.isEstimate)} · ${priceOf(total)}`,
  ];
}

export function spendingInFull({ turn, total }: UsageView): string {
  return `This turn: ${inFull(turn)}\nThis conversation: ${inFull(total)}`;
}

function inFull(totals: Totals): string {
  const { requests, input, cached, cacheWrite, output, isEstimate } = totals;
  const cache = `${short(cached)} read from the cache, ${short(cacheWrite)} written to it`;
  return `${count(requests, "request")}, ${about(short(input), isEstimate)} tokens in (${cache}), ${about(short(output), isEstimate)} out, ${priceOf(totals)}`;
}

function about(amount: string, isEstimate: boolean): string {
  return isEstimate ? `about ${amount}` : amount;
}

function short(tokens: number): string {
  return tokens.toLocaleString("en", { notation: "compact" });
}
