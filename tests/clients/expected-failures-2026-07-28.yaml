# What the conformance suite asks for and toolyard does not offer. Everything else must pass.
server:
  # toolyard serves tools: it has no prompts, no resources, and so nothing to complete.
  - completion-complete
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - input-required-result-non-tool-request
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - sep-2164-resource-not-found
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints

  # A sandboxed tool cannot use the client's model. These need a tool that asks for sampling.
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # Grants do not rest on the client's roots, so toolyard never asks for them.
  - input-required-result-basic-list-roots

  # A tool cannot put its own questions to the user. Only the host asks, for an approval.
  - input-required-result-basic-elicitation
  - input-required-result-ignore-extra-params
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
