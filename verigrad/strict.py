"""The base class of everything that a recipe can set."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidatorFunctionWrapHandler, field_validator


class StrictModel(BaseModel):
    """Refuses unknown fields, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        value = validate(given)
        if isinstance(given, bool) and not isinstance(value, bool):
            raise ValueError("Input should be a number")
        return value
