"""A round's pages in templates."""

from django import template

from apps.delivery.checks.browser import comparison

register = template.Library()
register.filter("page_pairs", comparison.pairs)
