"""The base class of everything that a recipe can set."""

from typing import Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, ValidatorFunctionWrapHandler, field_validator


class StrictModel(BaseModel):
    """Refuses unknown fields, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _choices_ignore_case(cls, given: Any, info: ValidationInfo) -> Any:
        is_choice = get_origin(cls.model_fields[info.field_name or ""].annotation) is Literal
        return given.lower() if is_choice and isinstance(given, str) else given

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        value = validate(given)
        if isinstance(given, bool) and not isinstance(value, bool):
            raise ValueError("Input should be a number")
        return value
