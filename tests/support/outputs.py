"""What each API returns for a reply and its thinking, as its own documentation shows it."""


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


def chat_completion(*texts, thought=None):
    messages = [{"role": "assistant", "content": t, "reasoning_content": thought} for t in texts]
    choices = [{"index": n, "message": m, "finish_reason": "stop"} for n, m in enumerate(messages)]
    return {"id": "chatcmpl-1", "model": "m", "choices": choices, "usage": {"total_tokens": 9}}


def completion(text, thought):
    choice = {"index": 0, "text": f"<think>{thought}</think>{text}", "finish_reason": "stop"}
    return {"id": "cmpl-1", "object": "text_completion", "choices": [choice]}


def response(text, thought):
    reasoning = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": thought}]}
    said = {"type": "message", "role": "assistant"}
    said["content"] = [{"type": "output_text", "text": text}]
    return {"id": "resp_1", "object": "response", "output": [reasoning, said]}


def anthropic(text, thought):
    blocks = [{"type": "thinking", "thinking": thought}, {"type": "text", "text": text}]
    return {"id": "msg_1", "type": "message", "role": "assistant", "content": blocks}


def gemini(*texts, thought=""):
    parts = ([{"text": text}, {"text": thought, "thought": True}] for text in texts)
    return {"candidates": [{"content": {"role": "model", "parts": some}} for some in parts]}


def openai_batch(text, thought="", name="r1"):
    answered = {"status_code": 200, "body": chat_completion(text, thought=thought)}
    return {"id": "batch_req_1", "custom_id": name, "response": answered, "error": None}


def harness(*texts, prompt="Solve it.", key=""):
    """lm-evaluation-harness with `--log_samples`."""
    return {
        "doc_id": 0,
        "doc": {"question": prompt, "answer": key},
        "target": key,
        "arguments": {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": ["</s>"]}}},
        "resps": [list(texts)],
        "filtered_resps": [texts[0]],
        "exact_match": 0.0,
    }


#: Each takes the reply and the thinking.
OUTPUTS = {
    "chat completion": lambda text, thought: chat_completion(text, thought=thought),
    "completion": completion,
    "response": response,
    "openai batch": openai_batch,
    "anthropic": anthropic,
    "anthropic batch": lambda *parts: {
        "custom_id": "r1",
        "result": {"type": "succeeded", "message": anthropic(*parts)},
    },
    "gemini": lambda text, thought: gemini(text, thought=thought),
    "gemini batch": lambda text, thought: {"key": "r1", "response": gemini(text, thought=thought)},
    "harness": lambda text, thought: harness(f"<think>{thought}</think>{text}"),
}
