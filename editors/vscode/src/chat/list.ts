// Each open conversation as a row of the chat's list.

import type { Conversation } from "../conversation";
import type { Conversations } from "../conversations";
import { priceOf } from "../cost";
import { folderName } from "../folders";
import { hunkCount, stateOf } from "../text";
import type { ListedConversation } from "./messages";

/** There is no list while the current conversation is alone. */
export function listOf({ listed, others, current }: Conversations): ListedConversation[] {
  return others.length > 0 ? listed.map((conversation) => rowOf(conversation, conversation === current)) : [];
}

function rowOf(conversation: Conversation, isCurrent: boolean): ListedConversation {
  const { id, title, folder, busy, question, edits, usage, unseenEnding, isAtRest } = conversation;
  const state = stateOf(question ? "waiting" : busy ? "running" : "idle", hunkCount(edits));
  return {
    id,
    title: [folderName(folder), title || "New conversation"].filter(Boolean).join(": "),
    icon: state.icon,
    state: state.text || (unseenEnding ?? ""),
    cost: usage ? priceOf(usage.total) : "",
    isCurrent,
    canClose: isAtRest && !isCurrent,
  };
}
