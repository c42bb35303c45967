"""The four wire formats: what a request says, and how an answer is streamed."""

import json
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    # A string is the input of a free-form tool.
    arguments: dict | str
    namespace: str | None = None


@dataclass
class View:
    """A request as the model reads it, whatever the format."""

    system: str
    # (role, text) in order; tool results have the role "tool". The model's own words are left out.
    messages: list = field(default_factory=list)
    results: dict = field(default_factory=dict)
    tools: list = field(default_factory=list)

    def add_result(self, call_id, content):
        self.results[call_id] = text_of(content)
        self.messages.append(("tool", self.results[call_id]))

    def add_message(self, role, content):
        if role != "assistant":
            self.messages.append((role, text_of(content)))


def text_of(content):
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content") or content.get("encrypted_content"))
    return content or ""


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, tokens):
        self.usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}

    def whole(self, text):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return json.dumps({"id": "whole", "choices": [choice], "usage": self.usage})

    def read(self, body):
        view = View(system="", tools=[tool["function"]["name"] for tool in body.get("tools", [])])
        for message in body["messages"]:
            if message["role"] == "system":
                view.system += text_of(message["content"]) + "\n"
            elif message["role"] == "tool":
                view.add_result(message["tool_call_id"], message["content"])
            else:
                view.add_message(message["role"], message.get("content"))
        return view

    def stream(self, answer, answer_id, model):
        if isinstance(answer, Call):
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"index": 0, "id": answer_id, "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        else:
            delta, reason = {"content": answer}, "stop"
        head = {"id": answer_id, "object": "chat.completion.chunk", "created": 1, "model": model}
        chunks = [
            {**head, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": self.usage},
        ]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


class Messages:
    path = "/messages"

    def read(self, body):
        view = View(text_of(body.get("system")), tools=[tool["name"] for tool in body.get("tools", [])])
        for message in body["messages"]:
            content = message["content"]
            for block in content if isinstance(content, list) else [content]:
                if isinstance(block, dict) and block["type"] == "tool_result":
                    view.add_result(block["tool_use_id"], block.get("content"))
                else:
                    view.add_message(message["role"], block)
        return view

    def stream(self, answer, answer_id, model):
        if isinstance(answer, Call):
            block = {"type": "tool_use", "id": answer_id, "name": answer.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
            reason = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": answer}
            reason = "end_turn"
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {"id": f"msg_{answer_id}", "type": "message", "role": "assistant", "model": model}
        return (
            event("message_start", message={**message, "content": [], "stop_reason": None, "usage": usage})
            + event("content_block_start", index=0, content_block=block)
            + event("content_block_delta", index=0, delta=delta)
            + event("content_block_stop", index=0)
            + event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage=usage)
            + event("message_stop")
        )


class Responses:
    path = "/responses"

    def read(self, body):
        view = View(body.get("instructions") or "", tools=self.tool_names(body.get("tools") or []))
        for item in body["input"]:
            if item.get("type", "").endswith("_call_output"):
                view.add_result(item.get("call_id"), item["output"])
            elif "tools" in item:
                view.tools += self.tool_names(item["tools"])
            elif "content" in item:
                view.add_message(item.get("role", "user"), item["content"])
        return view

    def tool_names(self, tools):
        return [each.get("name", each["type"]) for tool in tools for each in tool.get("tools", [tool])]

    def stream(self, answer, answer_id, model):
        if not isinstance(answer, Call):
            content = [{"type": "output_text", "text": answer}]
            item = {"type": "message", "id": f"msg_{answer_id}", "role": "assistant", "content": content}
        else:
            item = {"call_id": answer_id, "name": answer.name, "namespace": answer.namespace}
            if isinstance(answer.arguments, str):
                item |= {"type": "custom_tool_call", "input": answer.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(answer.arguments)}
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        return (
            event("response.created", response={"id": answer_id})
            + event("response.output_item.done", item=item)
            + event("response.completed", response={"id": answer_id, "usage": usage})
        )


class GenerateContent:
    path = (":streamGenerateContent", ":generateContent")

    def __init__(self, tokens):
        self.usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}

    def read(self, body):
        tools = [each["name"] for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
        view = View(text_of(body.get("systemInstruction", {}).get("parts")), tools=tools)
        for content in body["contents"]:
            for part in content["parts"]:
                if result := part.get("functionResponse"):
                    # The host puts the tool's name before the id.
                    view.add_result(result["id"].rpartition("__")[2], list(result["response"].values()))
                elif content["role"] != "model":
                    view.add_message(content["role"], part)
        return view

    def whole(self, answer, answer_id=None):
        if isinstance(answer, Call):
            part = {"functionCall": {"id": answer_id, "name": answer.name, "args": answer.arguments}}
        else:
            part = {"text": answer}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return json.dumps({"candidates": [candidate], "usageMetadata": self.usage})

    def stream(self, answer, answer_id, model):
        return f"data: {self.whole(answer, answer_id)}\n\n"


def format_of(path, tokens):
    """`tokens` is the size that it reports for a request."""
    formats = (ChatCompletions(tokens), Messages(), Responses(), GenerateContent(tokens))
    return next((wire for wire in formats if path.endswith(wire.path)), None)
