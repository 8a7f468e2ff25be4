"""Money is counted in whole micro-dollars. This module reads it and shows it."""

import re
from decimal import Decimal

from apps.core.refusals import Refusal

DOLLAR = 1_000_000
CENT = DOLLAR // 100


def read(text: str, field: str) -> Decimal | None:
    """Reads US dollars as a person types them. Blank is None."""
    if not text.strip():
        return None
    number = re.sub(r"(?i)^(us)?\$|^usd|(usd|\$)$", "", "".join(text.split()))
    if re.fullmatch(r"\d+,\d{1,2}|0,\d+", number):
        number = number.replace(",", ".")
    elif re.fullmatch(r"\d{1,3}(,\d{3})+\.\d*", number):
        number = number.replace(",", "")
    if "," in number:
        raise Refusal("That comma could mean thousands or decimals. Type the amount as 1000 or as 1.50.", field)
    if not re.fullmatch(r"\d{1,6}(\.\d{0,6})?|\.\d{1,6}", number):
        raise Refusal("Type an amount in US dollars from 0 to 999999, such as 3 or 0.50.", field)
    return Decimal(number)


def plain(amount: Decimal | None) -> str:
    """An amount as it would be typed."""
    return "" if amount is None else f"{amount.normalize():f}"


def in_dollars(micros: int | None) -> Decimal | None:
    return None if micros is None else Decimal(micros) / DOLLAR


def dollars(micros: int) -> str:
    if 0 < micros < CENT:
        return f"${Decimal(max(micros, 100)) / DOLLAR:.4f}"
    return f"${Decimal(micros) / DOLLAR:,.2f}"


def count(tokens: int) -> str:
    for size, suffix in ((1_000_000, "M"), (1000, "k")):
        if tokens >= size * 0.99995:
            return f"{round(tokens / size, 1):g}{suffix}"
    return str(tokens)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"
