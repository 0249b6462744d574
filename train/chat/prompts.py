"""What the engine puts in a prompt, word for word as in its session and inference modules."""

import json
from typing import Any

CHINESE_SYSTEM = "你是一个乐于助人的助手，请用中文简洁地回答。"


def schema_instruction(schema: Any) -> str:
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return (
        "You are a helpful assistant that answers in JSON. "
        f"Here's the json schema you must adhere to:\n<schema>\n{text}\n</schema>\n"
    )


def notes(chinese: bool, summary: str) -> str:
    return f"之前谈话的摘要：{summary}\n" if chinese else f"Notes on our talk so far: {summary}\n"


def quotation(chinese: bool, passages: list[str]) -> str:
    text = " ".join(passages)
    if not text:
        return ""
    return f"我之前说过：“{text}”\n" if chinese else f'Earlier I told you: "{text}"\n'


def summary_request(chinese: bool, summary: str, said: list[str]) -> str:
    request = (
        "用两句话总结上面关于我的事实，保留名字和数字。"
        if chinese
        else "Summarize the facts about me above in two sentences. Keep names and numbers."
    )
    return "\n".join([summary, *said, "", request]).lstrip()
