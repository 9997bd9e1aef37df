import Distributed
distributed actor Greeter {
  typealias ActorSystem = LocalTestingDistributedActorSystem
  init(actorSystem: ActorSystem) async { self.actorSystem = actorSystem }
}
func pause(on actor: isolated (any Actor)? = #isolation) async {}
actor Counter {
  let start: Int
  init() async { await pause(); start = 0; await pause() }
}
