struct Account {
  let owner: String
  var balance: Int

  init(owner: String, deposit: Int?) {
    self.owner = owner
    guard let deposit else {
      return
    }
    balance = deposit
  }
}
