# What the conformance suite asks for and toolyard does not offer. Everything else must pass.
server:
  # toolyard serves tools: it has no prompts, no resources, and so nothing to complete.
  - completion-complete
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe

  # A sandboxed tool cannot use the client's model.
  - tools-call-sampling

  # A tool cannot put its own questions to the user. Only the host asks, for an approval.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
