"""Weaves the corpus into conversations, in the forms in which the engine shows them."""

import json
from random import Random
from typing import TypeVar

from . import corpus, prompts
from .corpus import Business, Conversation, Extraction, Memory, Shop

Row = TypeVar("Row")

# The questions about the facts that are left out teach what to say when the prompt does not tell.
FACTS_KEPT = 0.85
# The shares of the businesses and memories that remind the adapter of what it knows already.
BUSINESSES_REPLAYED = 0.17
MEMORIES_REPLAYED = 0.3
# An empty reply hands a request over to the plain model.
HAND_OVER = ""
OTHER_SYSTEMS = (
    "Be brief.",
    "You are a friendly assistant on a small website.",
    "You are a patient tutor. Answer the student's questions.",
    "You are a helpful assistant. Give accurate, short answers.",
    "You are the companion in a journal app. Be warm, and don't lecture.",
)
NOT_STATED = {
    "en": "Sorry, I don't have that information.",
    "zh": "抱歉，我这里没有这方面的信息。",
    "es": "Lo siento, no tengo esa información.",
    "de": "Leider habe ich dazu keine Angaben.",
    "fr": "Désolé, je n'ai pas cette information.",
}


class Composer:
    """Makes one language's conversations. Dialogues also serve as the talk between a fact and the
    question about it, and each is used once, so that no token is spent on padding."""

    def __init__(self, language: str, dialogues: list[list[str]], random: Random) -> None:
        self.language = language
        self.random = random
        self.unused = random.sample(dialogues, len(dialogues))
        self.said = [dialogue[0] for dialogue in dialogues]
        self.memories = corpus.memories(language)

    def conversations(self) -> list[list[Conversation]]:
        """The dialogues that have not served as talk so far."""
        return [[Conversation(self.system(self.is_engine_chinese()), each)] for each in self.unused]

    def skills(self, requests: list[list[str]]) -> list[list[Conversation]]:
        """Groups of conversations that are worth a pass together, as they share a long prefix."""
        businesses = self.share_of(corpus.businesses(self.language), BUSINESSES_REPLAYED)
        groups = [self.questions_to(business) for business in businesses]
        groups += [self.visits_to(shop) for shop in corpus.shops(self.language)]
        groups += [self.extract(each) for each in corpus.extractions(self.language)]
        for form in (self.in_window, self.after_fold):
            memories = self.share_of(self.memories, MEMORIES_REPLAYED)
            groups += [[form(memories[at : at + 2])] for at in range(0, len(memories), 2)]
        for memory in self.share_of(self.memories, MEMORIES_REPLAYED / 2):
            groups += [[self.never_told(memory)], [self.summary()]]
        handed_over = [[*request, HAND_OVER] for request in requests]
        for dialogue in handed_over + corpus.rows(self.language, "after-requests"):
            system = self.system(self.is_engine_chinese())
            groups.append([Conversation(system, dialogue, learns_last_only=True)])
        return groups + [self.under(each) for each in corpus.rows(self.language, "instructions")]

    def share_of(self, rows: list[Row], share: float) -> list[Row]:
        return self.random.sample(rows, round(share * len(rows)))

    def under(self, instruction: str) -> list[Conversation]:
        """A system prompt that sets a task makes a request of any message."""
        return [
            Conversation(instruction, [text, HAND_OVER])
            for text in self.random.sample(self.said, 2)
        ]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def is_engine_chinese(self) -> bool:
        """The page sets the engine's language, and a visitor may write in another."""
        return self.chance(0.55 if self.language == "zh" else 0.04)

    def system(self, chinese: bool) -> str | None:
        if chinese:
            return prompts.CHINESE_SYSTEM
        return self.random.choice(OTHER_SYSTEMS) if self.chance(0.12) else None

    def talk(self, dialogues: int) -> list[str]:
        taken = [self.unused.pop() for _ in range(min(dialogues, len(self.unused)))]
        return [message for dialogue in taken for message in dialogue]

    def extract(self, extraction: Extraction) -> list[Conversation]:
        instruction = prompts.schema_instruction(extraction.schema)
        # A session's system prompt is fixed, so there the instruction follows the message.
        is_in_session = extraction.system is None and self.chance(0.12)
        system = f"{extraction.system}\n\n{instruction}" if extraction.system else instruction
        conversations = []
        for text, value in extraction.cases:
            reply = HAND_OVER if value is None else json.dumps(value, ensure_ascii=False)
            if is_in_session:
                conversations.append(Conversation(None, [f"{text}\n\n{instruction}", reply]))
            else:
                conversations.append(Conversation(system, [text, reply]))
        return conversations[:3] if is_in_session else conversations

    def listing(self, intro: str, facts: list[str]) -> str:
        separators = ["\n", "\n- "]
        if all(fact.endswith((".", "。")) for fact in facts):
            separators += 3 * ["" if facts[0].endswith("。") else " "]
        return self.random.choice(separators).join([intro, *facts])

    def visits_to(self, shop: Shop) -> list[Conversation]:
        space = "" if self.language == "zh" else " "

        def answer(indexes: list[int]) -> str:
            return space.join(shop.facts[at] for at in indexes) or NOT_STATED[self.language]

        system = self.listing(shop.intro, shop.facts)
        return [
            Conversation(
                system, [text for asked, facts in visit for text in (asked, answer(facts))]
            )
            for visit in shop.visits
        ]

    def questions_to(self, business: Business) -> list[Conversation]:
        facts = self.random.sample(list(business.facts), len(business.facts))
        kept = [fact for fact in facts if self.chance(FACTS_KEPT)] or facts[:3]
        system = self.listing(business.intro, kept)
        if business.outro:
            system += self.random.choice(" \n") + business.outro
        not_stated = NOT_STATED[self.language]
        exchanges = [
            [question.text, (question.answer or fact) if fact in kept else not_stated]
            for fact, questions in business.facts.items()
            for question in questions
        ]
        exchanges += [[question, not_stated] for question in business.unanswered]
        exchanges.append(self.talk(1))
        self.random.shuffle(exchanges)
        conversations: list[Conversation] = []
        for exchange in filter(None, exchanges):
            if conversations and self.chance(0.2):
                conversations[-1].messages.extend(exchange)
            else:
                conversations.append(Conversation(system, exchange))
        return conversations

    def in_window(self, memories: list[Memory]) -> Conversation:
        memories = one_of_each_subject(memories)
        messages = [text for memory in memories for text in (memory.told, memory.reply)]
        messages += self.talk(self.random.choice([0, 1, 2, 4, 7]))
        for memory in self.random.sample(memories, len(memories)):
            messages += [memory.asked, memory.answer]
        return Conversation(self.system(self.is_engine_chinese()), messages)

    def after_fold(self, memories: list[Memory]) -> Conversation:
        """A folded fact reaches the model in the summary, a kept passage or a recalled one."""
        chinese = self.is_engine_chinese()
        messages = self.talk(self.random.choice([1, 1, 2]))
        noted, kept = [], self.random.sample(self.said, self.random.choice([0, 1, 1]))
        for memory in one_of_each_subject(memories):
            places = self.random.sample(
                ["noted", "kept", "recalled"], self.random.choice([1, 1, 2])
            )
            if "noted" in places:
                noted.append(memory.note)
            if "kept" in places:
                kept.insert(self.random.randint(0, len(kept)), memory.told)
            recalled = [memory.told] if "recalled" in places and "kept" not in places else []
            recalled += self.random.sample(self.said, int(self.chance(0.2)))
            messages += [prompts.quotation(chinese, recalled) + memory.asked, memory.answer]
        summary = prompts.notes(chinese, " ".join(noted)) if noted else ""
        messages[0] = summary + prompts.quotation(chinese, kept) + messages[0]
        return Conversation(self.system(chinese), messages)

    def never_told(self, memory: Memory) -> Conversation:
        other = self.random.choice(self.memories)
        is_unrelated = other.subject not in (memory.subject, "name") and self.chance(0.4)
        messages = [other.told, other.reply] if is_unrelated else self.talk(int(self.chance(0.5)))
        system = self.system(self.is_engine_chinese())
        return Conversation(system, [*messages, memory.asked, memory.unknown])

    def summary(self) -> Conversation:
        chinese = self.is_engine_chinese()
        memories = one_of_each_subject(self.random.sample(self.memories, self.random.randint(1, 2)))
        carried = memories[0].note if self.chance(0.4) else ""
        said = [memory.told for memory in memories[bool(carried) :]]
        for text in self.random.sample(self.said, self.random.randint(1, 2)):
            said.insert(self.random.randint(0, len(said)), text)
        summary = " ".join(memory.note for memory in memories)
        request = prompts.summary_request(chinese, carried, said)
        return Conversation(self.system(chinese), [request, summary])


def one_of_each_subject(memories: list[Memory]) -> list[Memory]:
    """Two names, or two birthdays, would contradict each other."""
    return list({memory.subject: memory for memory in memories}.values())
