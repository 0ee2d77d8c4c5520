"""A service on a SQLAlchemy model, to compare with the system in orders.py. It needs SQLAlchemy.

topophase fuzz examples/orders.py:orders --implementation examples/order_service.py:ServiceWithBug
"""

from sqlalchemy import create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class OrderRow(Base):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(primary_key=True)
    total: Mapped[int]
    refunded: Mapped[int]
    payment: Mapped[str]
    shipping: Mapped[str]


class NotAllowed(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise NotAllowed(reason)


class Service:
    """Each one has a database of its own, so nothing is left for the next."""

    refusals = (NotAllowed,)

    def __init__(self, order):
        self.engine = create_engine("sqlite://")
        Base.metadata.create_all(self.engine)
        self.session = Session(self.engine)
        self.row = OrderRow(
            total=order.total,
            refunded=order.refunded,
            payment=order.payment,
            shipping=order.shipping,
        )
        self.session.add(self.row)
        self.session.commit()

    def pay(self):
        require(self.row.payment == "unpaid", "it was paid before")
        self.row.payment = "paid"
        self.session.commit()

    def refund(self, amount):
        require(self.row.payment == "paid", "we hold no money")
        require(self.row.refunded + amount <= self.row.total, "that is more than was paid")
        self.row.refunded += amount
        if self.row.refunded == self.row.total:
            self.row.payment = "repaid"
        self.session.commit()

    def ship(self, in_stock):
        require(self.row.shipping == "waiting", "it is not waiting")
        require(self.row.payment == "paid", "we hold no money")
        require(in_stock, "it is out of stock")
        self.row.shipping = "shipped"
        self.session.commit()

    def deliver(self):
        require(self.row.shipping == "shipped", "it is not on its way")
        self.row.shipping = "delivered"
        self.session.commit()

    def cancel(self):
        require(self.row.shipping == "waiting", "it is not waiting")
        require(self.row.payment == "repaid", "it must be refunded first")
        self.row.shipping = "cancelled"
        self.session.commit()

    def state(self):
        return self.row

    def close(self):
        self.session.close()
        self.engine.dispose()


class ServiceWithBug(Service):
    def refund(self, amount):
        require(self.row.payment == "paid", "we hold no money")
        # The bug: a refusal leaves this change in the session, and the next commit saves it.
        self.row.refunded += amount
        require(self.row.refunded <= self.row.total, "that is more than was paid")
        if self.row.refunded == self.row.total:
            self.row.payment = "repaid"
        self.session.commit()
