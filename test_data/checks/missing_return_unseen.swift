import Foundation

func unused() -> Int { _ = Int(); let id = UUID() }
func guarded(_ holds: Bool) { guard holds else { let now = Date() } }
func named(_ holds: Bool, _ date: Date) { guard holds else { let same = date } }
func divided() -> Int { _ = Int(); _ = div(1, 2) }
