"""Every router declares who may use its endpoints."""

from typing import Any, Literal

from fastapi import APIRouter

Access = Literal["public", "read", "write"]


def router_for(access: Access, **options: Any) -> APIRouter:
    return APIRouter(**options)
