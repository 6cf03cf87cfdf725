# What the conformance suite asks of a client and toolyard does not offer. Every other required
# scenario must pass.
client:
  # Its retries answer a server's question, and those are not passed on to the user.
  - sep-2322-client-request-state

# The suite also runs scenarios that it does not score. These do not pass:
# - auth/client-credentials-*, auth/enterprise-managed-authorization, auth/wif-jwt-bearer and
#   auth/dpop*: extensions. A login is a person's, with a bearer token.
# - json-schema-2020-12-preservation: schemas are rewritten, so that every model API takes them.
