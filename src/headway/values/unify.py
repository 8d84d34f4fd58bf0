"""Questions about types alone: which may convert to which, and what several have in common."""

from collections.abc import Iterable, Sequence

from headway.values.types import (
    DYNAMIC,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
)


def member_types(type: Type) -> Iterable[Type]:
    """The types of whatever a value of this type may hold directly."""
    if isinstance(type, CollectionType):
        return (type.element,)
    if isinstance(type, ObjectType):
        return type.attributes.values()
    return type.elements if isinstance(type, TupleType) else ()


def is_keyed(type: Type) -> bool:
    return isinstance(type, MapType | ObjectType)


def is_sequential(type: Type) -> bool:
    return isinstance(type, ListType | SetType | TupleType)


def conforms(type: Type, constraint: Type) -> bool:
    """Whether the two are the same, but for where the constraint says `any`."""
    if constraint is type or constraint is DYNAMIC:
        return True
    if constraint.is_exact or not _same_shape(type, constraint):
        return False
    return all(map(conforms, member_types(type), member_types(constraint)))


def _same_shape(a: Type, b: Type) -> bool:
    if isinstance(a, ObjectType) and isinstance(b, ObjectType):
        return a.attributes.keys() == b.attributes.keys()
    if isinstance(a, TupleType) and isinstance(b, TupleType):
        return len(a.elements) == len(b.elements)
    return isinstance(a, CollectionType) and a.__class__ is b.__class__


def can_convert(from_type: Type, to_type: Type) -> bool:
    """Whether some value of the one type converts to the other: `"1"` is a number, though `"a"` is not."""
    if from_type is to_type or from_type is DYNAMIC or to_type is DYNAMIC:
        return True
    if isinstance(from_type, Primitive):
        return isinstance(to_type, Primitive) and STRING in (from_type, to_type)
    if isinstance(to_type, Primitive) or is_keyed(from_type) != is_keyed(to_type):
        return False
    if isinstance(to_type, CollectionType):
        members = dict.fromkeys(member_types(from_type))
        element = element_for(members, to_type)
        return element is not None and all(can_convert(member, element) for member in members)
    if isinstance(to_type, ObjectType):
        return all(_can_supply(from_type, name, to_type) for name in to_type.attributes)
    return _same_shape(from_type, to_type) and all(
        map(can_convert, member_types(from_type), member_types(to_type))
    )


def _can_supply(source: Type, name: str, target: ObjectType) -> bool:
    if isinstance(source, MapType):
        return name in target.optional or can_convert(source.element, target.attributes[name])
    assert isinstance(source, ObjectType)
    if name not in source.attributes:
        return name in target.optional
    return can_convert(source.attributes[name], target.attributes[name])


def element_for(members: Iterable[Type], collection: CollectionType) -> Type | None:
    """The type that these members take on in the collection, which for `list(any)` they decide."""
    if collection.element is not DYNAMIC:
        return collection.element
    distinct = _distinct(members)
    element = unify(distinct) if distinct else DYNAMIC
    if element is DYNAMIC and len(distinct) > 1 and not isinstance(collection, MapType):
        return None
    return element


def _distinct(types: Iterable[Type]) -> list[Type]:
    return list(dict.fromkeys(types))


def unify(types: Iterable[Type]) -> Type | None:
    """The type that all of these convert to with the least loss, or `None` if there is none."""
    distinct = _distinct(types)
    if len(distinct) < 2:
        return distinct[0] if distinct else None
    decided = [each for each in distinct if each is not DYNAMIC]
    kinds = {each.__class__ for each in decided}
    if len(kinds) == 1 and Primitive not in kinds:
        return _unify_one_kind(distinct) if len(decided) == len(distinct) else DYNAMIC
    if {ObjectType, TupleType} <= kinds:
        return None
    for collection, structure in ((MapType, ObjectType), (ListType, TupleType)):
        if kinds == {collection, structure}:
            gathered = _gather([each for each in distinct if isinstance(each, structure)], collection)
            found = gathered and unify(gathered if isinstance(e, structure) else e for e in distinct)
            if isinstance(found, collection):
                return found
    return next((each for each in sorted(distinct, key=_preference) if _all_convert(distinct, each)), None)


def _unify_one_kind(types: Sequence[Type]) -> Type | None:
    first = types[0]
    if isinstance(first, CollectionType):
        return _gather(types, first.__class__)
    if all(_same_shape(first, each) for each in types):
        columns = [unify(column) for column in zip(*map(member_types, types), strict=True)]
        members = [column for column in columns if column is not None]
        if len(members) < len(columns):
            return None
        if isinstance(first, ObjectType):
            merged: Type = ObjectType(dict(zip(first.attributes, members, strict=True)))
        else:
            merged = TupleType(members)
        if _all_convert(types, merged):
            return merged
    return _gather(types, MapType if isinstance(first, ObjectType) else ListType)


def _gather(types: Sequence[Type], collection: type[CollectionType]) -> Type | None:
    """The collection that can hold every member of every one of the types."""
    element = unify(member for each in types for member in member_types(each))
    return collection(element) if element and _all_convert(types, collection(element)) else None


def _all_convert(types: Iterable[Type], target: Type) -> bool:
    return all(can_convert(each, target) for each in types)


_RANKS: dict[type[Type], int] = {
    ListType: 1,
    MapType: 1,
    TupleType: 2,
    ObjectType: 2,
    SetType: 3,
    Primitive: 4,
}


def _preference(type: Type) -> tuple[object, ...]:
    """A sort key that puts first the types that lose least: a string before a number, a list before a set."""
    rank = 0 if type is STRING else 5 if type is DYNAMIC else _RANKS[type.__class__]
    return rank, *map(_preference, member_types(type))
