"""The one native tool that plugins and MCP offer. Every request to a model pays for these words."""

NAME = "dia"
DESCRIPTION = (
    'Message other agent sessions, claim files, share tasks. Give a dia command line; ["--help"] lists them.'
)
PARAMETERS = {
    "type": "object",
    "properties": {"args": {"type": "array", "items": {"type": "string"}}},
    "required": ["args"],
}
