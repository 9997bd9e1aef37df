// The source of unit.sil, which has a suffix on each top-level name.

final class Account {
  let owner: String
  var balance: Int
  var history: [Int]
  init(owner: String, opening: Int) {
    self.owner = owner
    if opening < 0 {
      balance = 0
    } else {
      balance = opening
    }
    history = [balance]
  }
  convenience init?(copying other: Account?) {
    guard let other else { return nil }
    self.init(owner: other.owner, opening: other.balance)
  }
}

struct Transfer {
  var source: Account
  var target: Account
  var memo: (text: String, urgent: Bool)
  init(source: Account, target: Account, amount: Int) throws {
    self.source = source
    memo.urgent = amount > 1000
    if amount > source.balance { throw Refusal.overdrawn(amount) }
    self.target = target
    memo.text = source.owner
    if memo.urgent { memo.text = target.owner }
  }
}

enum Refusal: Error {
  case overdrawn(Int)
  case closed(String)
}

func funds(of account: Account) -> Int { account.balance }

struct Lock: ~Copyable {
  var account: Account
  init(_ account: Account) { self.account = account }
  borrowing func peek() -> Int { funds(of: account) }
  consuming func release() -> Account { account }
  deinit { account.history.append(0) }
}

struct Session: ~Copyable {
  var reader: Lock
  var writer: Lock
  init(_ transfer: Transfer) {
    reader = Lock(transfer.source)
    writer = Lock(transfer.target)
  }
  mutating func restart(with transfer: Transfer) -> Account {
    let old = reader.release()
    self = Session(transfer)
    return old
  }
}

func settle(_ session: consuming Session, rounds: Int) -> Int {
  var total = 0
  var round = 0
  while round < rounds {
    let step: Int
    if session.reader.peek() > total {
      step = session.writer.peek()
    } else {
      step = 1
    }
    total &+= step
    round &+= 1
  }
  if total > 100 {
    total = session.reader.release().balance
  } else {
    total &+= session.writer.release().balance
  }
  return total
}

func describe(_ refusal: Refusal, fallback: String?) -> String {
  let text: String
  switch refusal {
  case .overdrawn(let amount) where amount > 10:
    text = "far overdrawn"
  case .overdrawn:
    text = fallback ?? "overdrawn"
  case .closed(let owner):
    text = owner
  }
  return text
}

func best<T>(_ first: T, _ rest: [T], by better: (T, T) -> Bool) -> (winner: T, beaten: T?) {
  var winner = first
  var beaten: T?
  for candidate in rest where better(candidate, winner) {
    beaten = winner
    winner = candidate
  }
  return (winner, beaten)
}

func audit(_ accounts: [Account], limit: Int) -> Int {
  var flagged = 0
  for account in accounts {
    let copy = account
    do {
      let transfer = try Transfer(source: copy, target: account, amount: limit)
      flagged &+= settle(Session(transfer), rounds: 3)
    } catch {
      flagged &-= 1
    }
  }
  return flagged
}

func tally(_ account: Account) -> Int {
  var sum = 0
  var last = account
  func add() { sum &+= last.balance &* 4242; last = account }
  add()
  return sum
}
