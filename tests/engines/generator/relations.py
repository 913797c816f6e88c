"""What the query generator knows of the things that it puts in FROM."""

from dataclasses import dataclass, field, replace

from generator.predicates import Key


@dataclass(frozen=True)
class Relation:
    """A table, view, CTE or derived table. Its columns are bare until it is given an alias."""

    sql: str
    id: str
    keys: list[Key]
    values: list[str] = field(default_factory=list)
    rows_per_id: int = 10

    def aliased(self, alias: str) -> "Relation":
        return replace(
            self,
            sql=f"{self.sql} {alias}",
            id=f"{alias}.{self.id}",
            keys=[replace(key, sql=f"{alias}.{key.sql}") for key in self.keys],
            values=[f"{alias}.{value}" for value in self.values],
        )


@dataclass
class Block:
    """The FROM and WHERE of one SELECT."""

    joined: str
    visible: list[Relation]
    rows_per_id: int
    where: list[str] = field(default_factory=list)
    # Selected only so that the engine cannot drop the join that supplies them.
    extras: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[Key]:
        return [key for relation in self.visible for key in relation.keys]

    @property
    def columns(self) -> list[str]:
        return [column for relation in self.visible for column in [relation.id, *relation.values]]

    @property
    def total(self) -> str:
        """An expression that needs every source."""
        needed = [column for relation in self.visible for column in relation.values or [relation.id]]
        return " + ".join([*needed, *self.extras])

    def select(self, columns: list[str]) -> str:
        where = f" WHERE {' AND '.join(self.where)}" if self.where else ""
        return f"SELECT {', '.join(columns)} FROM {self.joined}{where}"


def _keys(*names: str) -> list[Key]:
    return [Key(name, name) for name in names]


TABLES = [
    Relation("orders", "order_id", _keys("ds"), ["amount"]),
    Relation("sellers", "user_id", _keys("ds")),
    Relation("logs", "msg", _keys("ds", "hh"), rows_per_id=30),
    Relation("events", "event_id", _keys("dt"), ["user_id"]),
    Relation("metrics", "hits", _keys("day_id")),
    Relation("clicks", "click_id", _keys("ts")),
    Relation("clicks_by_day", "click_id", _keys("ts")),
    Relation("visits", "visit_id", _keys("user_id")),
]
# Tables that share a kind of key are the most likely, since only they can be joined on it.
TABLE_WEIGHTS = {"orders": 8, "sellers": 8, "logs": 4, "events": 3, "metrics": 2}
# v_recent_orders is absent because its filter excludes the witness row.
VIEWS = [
    Relation("v_orders", "order_id", _keys("ds"), ["amount"]),
    Relation("v_daily_totals", "total", _keys("ds"), rows_per_id=1),
]


def aliased_table(table: Relation, alias: str, integer: str) -> Relation:
    """Two sources have no id column, so an expression gives them one that includes the witness."""
    relation = table.aliased(alias)
    if table.sql == "logs":
        return replace(relation, id=f"CAST(substr({relation.id}, 2) AS {integer})")
    if table.sql == "v_daily_totals":
        return replace(relation, id=f"({relation.id} - 183)")  # Each day's total is 190.
    return relation
