//! A saved conversation as the events that would have shown it.

use std::collections::HashMap;

use super::Agent;
use crate::event::{Event, NoticeKind};
use crate::message::Message;
use crate::tools;

impl Agent {
    pub fn replay(&self) -> Vec<Event> {
        let state = self.state.lock();
        let (mut events, mut names) = (Vec::new(), HashMap::new());
        for message in state.session.state().history.iter().chain(&state.session.state().inbox) {
            match message {
                Message::User(prompt) => events.push(Event::notice(NoticeKind::Prompt, &prompt.text)),
                Message::Note { .. } => {}
                Message::Assistant(reply) => {
                    events.extend(
                        Some(reply.text())
                            .filter(|text| !text.trim().is_empty())
                            .map(|text| Event::Text { text }),
                    );
                    events.extend(reply.calls().map(tools::started));
                    names.extend(reply.calls().map(|call| (&call.id, &call.name)));
                }
                Message::Tool(result) => {
                    events.extend(names.get(&result.call).map(|&name| Event::ToolFinished {
                        id: result.call.clone(),
                        name: name.clone(),
                        status: result.status,
                        output: result.text.clone(),
                    }))
                }
            }
        }
        events
    }
}
