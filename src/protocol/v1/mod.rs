//! AgentMash's protocol 1, as client and server speak it.
