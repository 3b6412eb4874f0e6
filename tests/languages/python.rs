use crate::{check, symbols};

#[test]
fn exports_are_the_public_top_level_names() {
    let (exports, imports) = symbols(
        "shop/tax.py",
        r#"
        import os
        from .rates import rate as local, zone
        __all__ = ["zone", "_kept"]
        LIMIT, _hidden = 1, 2
        def _kept(): ...
        async def vat(amount):
            inner = 1
        class Cart:
            def total(self): ...
        if os.name == "nt":
            def drive(): ...
        if __name__ == "__main__":
            cart = Cart()
        "#,
    );
    assert_eq!(exports, ["Cart", "LIMIT", "_kept", "drive", "vat", "zone"]);
    assert_eq!(imports, ["rate", "zone"]);
}

#[test]
fn every_form_of_import_is_followed() {
    let breaks = check(
        "
        //- src/shop/__init__.py
        from .tax import vat
        from . import tax
        //- src/shop/tax.py
        def vat(amount«→, country»): ...
        //- src/shop/api/views.py
        from ..tax import vat as levy
        from .. import tax
        levy(1)  # breaks
        tax.vat(1)  # breaks
        //- tests/test_tax.py
        import shop.tax
        import shop.tax as t
        shop.tax.vat(1)  # breaks
        t.vat(1)  # breaks
        shop.vat(1)  # breaks
        def test_late():
            from shop import vat
            vat(1)  # breaks
        //- scripts/star.py
        from shop.tax import *
        print(f'{vat(1)}')  # breaks
        ",
    );
    assert_eq!(breaks, ["arity vat"]);
}

#[test]
fn a_project_of_a_monorepo_imports_another() {
    check(
        "
        //- libs/tax/pyproject.toml
        //- libs/tax/src/tax/__init__.py
        def vat(amount«→, country»): ...
        //- apps/web/main.py
        from tax import vat
        vat(1)  # breaks
        ",
    );
}

#[test]
fn a_function_may_have_the_name_of_its_module() {
    check(
        "
        //- shop/__init__.py
        from .parse import parse
        //- shop/parse.py
        def parse(text«→, strict»): ...
        //- main.py
        from shop import parse
        from shop.parse import parse as again
        parse('')  # breaks
        again('')  # breaks
        ",
    );
}

#[test]
fn namesakes_locals_comments_and_strings_are_no_uses() {
    check(
        "
        //- shop/__init__.py
        //- shop/json.py
        def loads(text«→, strict»): ...
        //- shop/other.py
        def loads(text): ...
        //- shop/a.py
        import json
        from .other import loads
        json.loads('')
        loads('')
        //- shop/b.py
        from .json import loads
        # loads('')
        text = 'loads(1)'
        def parameter(loads): loads('')
        def nested():
            def early(): loads('')
            def loads(text): ...
        def loop(parsers):
            [loads('') for loads in parsers]
            (lambda loads: loads(''))
            with open('') as loads: loads('')
        class Holder:
            def loads(self): loads('')  # breaks
        ",
    );
}

#[test]
fn a_call_counts_only_if_it_no_longer_fits() {
    check(
        "
        //- tax.py
        def vat(amount, «zone→region»=None): ...
        def net(amount, «→*, »rate=0): ...
        def gross(«amount→value», /«, **options→»): ...
        //- main.py
        from tax import gross, net, vat
        vat(1, 'eu')
        vat(1, zone='eu')  # breaks
        vat(*args, zone='eu')
        vat(1, **options)
        net(1, rate=2)
        net(1, 2)  # breaks
        gross(1)
        gross(1, exact=True)  # breaks
        callback = net
        ",
    );
}

#[test]
fn harmless_changes_raise_nothing() {
    let breaks = check(
        "
        //- tax.py
        def optional(amount«→, country=None, *rest, **options»): ...
        def typed(amount: «int→float») -> «int→str»: ...
        def body(amount): return «1→2»
        def _private(amount«→, country»): ...
        @inject
        def decorated(amount«→, session»): ...
        «def moved(amount): ...→from rates import moved»
        //- rates.py
        «→def moved(amount): ...»
        //- lazy.py
        «def late(): ...→def __getattr__(name): ...»
        //- cart.py
        class Cart:
            «@property→»
            «def size(self): ...→def __init__(self): self.size = 0»
        //- main.py
        from cart import Cart
        Cart().size
        from tax import _private, body, decorated, moved, optional, typed
        from lazy import late
        optional(1), typed(1), body(1), _private(1), decorated(1), moved(1)
        ",
    );
    assert_eq!(breaks, [""; 0]);
}

#[test]
fn a_name_that_goes_breaks_its_imports_and_uses() {
    let breaks = check(
        "
        //- shop/__init__.py
        from .tax import vat  # breaks
        //- shop/tax.py
        def «vat→levy»(amount): return amount * 2
        «class Zone: ...→»
        //- main.py
        from shop import tax
        from shop.tax import (
            Zone,  # breaks
        )
        def bill(zone: tax.Zone):  # breaks
            return map(tax.vat, [])  # breaks
        ",
    );
    assert_eq!(breaks, ["removed Zone", "renamed vat"]);
}

#[test]
fn a_package_that_stops_offering_a_name_breaks_its_importers() {
    check(
        "
        //- shop/__init__.py
        «from .tax import vat→»
        //- shop/tax.py
        def vat(amount): ...
        //- a.py
        from shop import vat  # breaks
        //- b.py
        from shop.tax import vat
        ",
    );
}

#[test]
fn a_method_is_followed_on_evidence_of_its_receiver() {
    let breaks = check(
        "
        //- models.py
        class User:
            def save(self«→, force»): ...
            @classmethod
            def create(cls): return cls()
        class Order:
            def save(self): ...
        def load() -> 'User | None': ...
        async def fetch() -> User: ...
        //- main.py
        from typing import Optional
        from models import Order, User, fetch, load
        User().save()  # breaks
        User.create().save()  # breaks
        User.save(load())  # breaks
        Order().save()
        async def run(user: Optional[User], users: list[User], by_id: dict[int, User], anything):
            user.save()  # breaks
            (await fetch()).save()  # breaks
            for each in users: each.save()  # breaks
            by_id.get(1).save()  # breaks
            for key, each in by_id.items(): each.save()  # breaks
            anything.save()
            if isinstance(anything, User): anything.save()  # breaks
            user = Order()
            user.save()
        class Service:
            def run(self): self.user.save()  # breaks
            def __init__(self): self.user = load()
        class Admin(User):
            def promote(self): self.save()  # breaks
        class Guest(User):
            def save(self): super().save()  # breaks
        Guest().save()
        ",
    );
    assert_eq!(breaks, ["arity User.save"]);
}

#[test]
fn a_specific_method_name_needs_no_evidence() {
    check(
        "
        //- models.py
        class User:
            def recalculate_discount(self«→, day»): ...
            def render(self«→, theme»): ...
        //- main.py
        def run(anything):
            anything.recalculate_discount()  # breaks
            anything.render()
        ",
    );
}

#[test]
fn a_removed_override_leaves_the_inherited_method() {
    check(
        "
        //- models.py
        class Base:
            def save(self): ...
        class User(Base):
            «def save(self): ...→»
            «def wipe(self): ...→»
            «@property→»
            «def label(self): ...→»
            def keep(self): ...
        //- main.py
        from models import User
        User().save()
        User().wipe()  # breaks
        User().label  # breaks
        ",
    );
}

#[test]
fn constructors_are_contracts_written_or_not() {
    check(
        "
        //- models.py
        from dataclasses import dataclass, field
        class User:
            def __init__(self, name«→, email»): ...
        class Empty:
            «pass→def __init__(self, size): ...»
        @dataclass
        class Point:
            x: int
            «→y: int»
        @dataclass
        class Box:
            width: int
            «→tags: list = field(default_factory=list)»
        //- main.py
        from models import Box, Empty, Point, User
        User('a')  # breaks
        User[str]('a')  # breaks
        Empty()  # breaks
        Point(1)  # breaks
        Box(1)
        class Plain(User): ...
        Plain('a')  # breaks
        class Admin(User):
            def __init__(self):
                super().__init__('root')  # breaks
        Admin()
        ",
    );
}

#[test]
fn an_argument_that_lands_on_a_new_parameter_breaks() {
    check(
        "
        //- tax.py
        def vat(amount, «→zone, »rate=0): ...
        def total(«→zone, »*amounts): ...
        //- main.py
        from tax import total, vat
        vat(1, rate)  # breaks
        vat(1, zone)
        total(1, 2)  # breaks
        total(zone, 1, 2)
        ",
    );
}

#[test]
fn a_private_base_lends_public_methods() {
    let breaks = check(
        "
        //- models.py
        class _Row:
            def save(self«→, force»): ...
            def _flush(self«→, force»): ...
        class _Person(_Row): ...
        class User(_Person): ...
        class _Cache:
            def save(self«→, force»): ...
        //- main.py
        from models import User, _Cache
        User().save()  # breaks
        User()._flush()
        _Cache().save()
        ",
    );
    assert_eq!(breaks, ["arity _Row.save"]);
}

#[test]
fn a_parameter_put_before_an_optional_one_takes_its_argument() {
    check(
        r#"
        //- tax.py
        def vat(amount, «→country, »rate=0): ...
        def net(«amount, rate=0→total, share»): ...
        class Till:
            def ring(self, amount, «→country, »rate=0): ...
        //- use.py
        from tax import Till, net, vat
        vat(9, 0.2)  # breaks
        vat(9, country="DE")
        vat(9, "DE", 0.2)
        net(9, 0.2)
        Till().ring(9, 0.2)  # breaks
        Till.ring(Till(), 9, 0.2)  # breaks
        "#,
    );
}
