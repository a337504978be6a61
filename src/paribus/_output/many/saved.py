"""The saved file of many outcomes: each as it would be saved alone, with its share of the findings over all."""

from dataclasses import replace
from typing import Any

from paribus._output.results import public
from paribus._output.saved import read_chosen, read_result, read_rule, result_fields, rule_fields
from paribus._output.saved_fields import Fields, require
from paribus._results.many import SelectionsData
from paribus._results.selection import SelectionData


def many_fields(results: SelectionsData[Any]) -> dict[str, Any]:
    return {
        "error_rate": rule_fields(results._rule),
        "guarantee": results.guarantee,
        "failed": [{"name": name, "reason": reason} for name, reason in results.failed.items()],
        "outcomes": [
            {"name": name, "overall": {"mask": each.mask, "chosen": each._chosen}, **result_fields(results[name])}
            for name, each in results._overall.items()
        ],
    }


def read_many(document: Fields, version: int) -> tuple[Any, ...]:
    """The fields of `SelectionsData`."""
    own, overall = {}, {}
    for fields in map(Fields, document.many("outcomes", dict)):
        name, share = fields.one("name", str, int), fields.part("overall")
        own[name] = each = public(read_result(fields, version))
        require("selection", isinstance(each, SelectionData) and each.pvalue is not None)
        mask = share.array("mask", len(each.mask), kind=bool)
        overall[name] = replace(each, mask=mask, _chosen=read_chosen(share, each._evidence))
    require("outcomes", 0 < len(own) == len(document.one("outcomes", list)))
    failed = {
        each.one("name", str, int): each.one("reason", str) for each in map(Fields, document.many("failed", dict))
    }
    return own, overall, failed, read_rule(document.part("error_rate")), document.one("guarantee", str)
