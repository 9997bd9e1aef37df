import Foundation

func unused() -> Int { _ = Int(); let id = UUID() }
func guarded(_ holds: Bool) { guard holds else { let now = Date() } }
