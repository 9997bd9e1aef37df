//! Random scripts whose types are right, and whose ownership may not be.

use fastrand::Rng;

const ITEMS: &str = "
(struct Two (generic (A ~Copyable) (B ~Copyable)) (copyable-if A B) (var first A) (var second B))
(class Cell (generic (T ~Copyable)) (var value T))
(fn touch ((generic (T ~Copyable)) (inout value T)))
(fn both ((generic (A ~Copyable) (B ~Copyable)) (ref a A) (own b B)))
(fn check ((generic (T ~Copyable)) (ref fails Bool) (own value T) (-> T) (throws Int))
  (if fails (throw 7)) (return value))
(fn run ((ref body (block (throws Int))) (throws Int)) (call body))
";

#[derive(Clone, PartialEq)]
enum Type {
    Simple(&'static str),
    Maybe(Box<Type>),
    Cell(Box<Type>),
    Two(Box<[Type; 2]>),
}

impl Type {
    fn random(rng: &mut Rng, depth: u32) -> Type {
        match rng.u32(..if depth < 2 { 10 } else { 6 }) {
            6 | 7 => Type::Maybe(Type::random(rng, depth + 1).into()),
            8 => Type::Cell(Type::random(rng, depth + 1).into()),
            9 => Type::Two([(); 2].map(|()| Type::random(rng, depth + 1)).into()),
            at => Type::Simple(["Int", "File", "Token", "T", "U", "(any ~Copyable)"][at as usize]),
        }
    }

    fn text(&self) -> String {
        match self {
            Type::Simple(name) => (*name).to_owned(),
            Type::Maybe(inner) => format!("(Maybe {})", inner.text()),
            Type::Cell(inner) => format!("(Cell {})", inner.text()),
            Type::Two(parts) => format!("(Two {} {})", parts[0].text(), parts[1].text()),
        }
    }
}

#[derive(Clone)]
struct Place {
    path: String,
    ty: Type,
    is_mutable: bool,
}

struct Generator {
    rng: Rng,
    places: Vec<Place>,
    names: usize,
}

/// A random function, and a `main` that calls it.
pub fn script(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), places: Vec::new(), names: 0 };
    format!("; seed {seed}{ITEMS}{}", generator.functions())
}

impl Generator {
    fn functions(&mut self) -> String {
        let types = [(); 3].map(|()| Type::random(&mut self.rng, 1));
        let [a, b, c] = types.each_ref().map(|ty| self.fresh(ty, 0));
        let params = ["ref", "own", "inout"].into_iter().zip(types).map(|(passing, ty)| {
            format!("({passing} {} {})", self.bind(&ty, passing == "inout"), ty.text())
        });
        let (params, body) = (String::from_iter(params), self.block(0, false));
        let flag = self.rng.bool();
        let common =
            "(generic (T ~Copyable) U) (ref new (closure (-> T))) (ref u U) (ref flag Bool)";
        format!(
            "(fn f ({common} {params} (throws Int))\n{body})
            (fn g ({common} (throws Int)) (var c {c}) (f new u flag {a} {b} c))
            (fn main () (try Int (g
              (lambda (closure (-> File)) (return (open 2))) (make Token 3) {flag}) (catch)))\n"
        )
    }

    /// Adds a variable and its fields, and gives its name.
    fn bind(&mut self, ty: &Type, is_mutable: bool) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        let mut pending = vec![Place { path: name.clone(), ty: ty.clone(), is_mutable }];
        while let Some(place) = pending.pop() {
            let mut add = |field: &str, ty: &Type, is_mutable| {
                let path = format!("{}.{field}", place.path);
                pending.push(Place { path, ty: ty.clone(), is_mutable });
            };
            match &place.ty {
                Type::Cell(inner) => add("value", inner, true),
                Type::Two(parts) => {
                    add("first", &parts[0], place.is_mutable);
                    add("second", &parts[1], place.is_mutable);
                }
                _ => {}
            }
            self.places.push(place);
        }
        name
    }

    fn place(&mut self, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        self.rng.choice(Vec::from_iter(self.places.iter().filter(|it| suits(it)))).cloned()
    }

    /// A new value, whose parts come from variables with a chance of so many in four.
    fn fresh(&mut self, ty: &Type, reuse: u8) -> String {
        let mut part = |ty| self.value(ty, reuse);
        match ty {
            Type::Simple("Int") => "4".to_owned(),
            Type::Simple("File") => "(open 1)".to_owned(),
            Type::Simple("Token") => "(make Token 5)".to_owned(),
            Type::Simple("T") => "(call new)".to_owned(),
            Type::Simple("U") => "u".to_owned(),
            Type::Simple(any) => format!("(erase {any} {})", part(&Type::Simple("T"))),
            Type::Maybe(inner) => format!("(case {} just {})", ty.text(), part(inner)),
            Type::Cell(inner) => format!("(make {} {})", ty.text(), part(inner)),
            Type::Two(parts) => {
                format!("(make {} {} {})", ty.text(), part(&parts[0]), part(&parts[1]))
            }
        }
    }

    fn value(&mut self, ty: &Type, reuse: u8) -> String {
        let value = match self.place(|it| it.ty == *ty) {
            Some(place) if self.rng.u8(..4) < reuse => place.path,
            _ => self.fresh(ty, reuse),
        };
        match self.rng.u8(..10) {
            0 => format!("(identity {value})"),
            1 => format!("(check flag {value})"),
            2 => format!("(evaluate {value})"),
            _ => value,
        }
    }

    fn block(&mut self, depth: u32, is_in_loop: bool) -> String {
        let (outer, length) =
            (self.places.len(), self.rng.usize(1..if depth == 0 { 6 } else { 3 }));
        let statements = (0..length).filter_map(|_| self.statement(depth + 1, is_in_loop));
        let block = statements.map(|it| it + "\n").collect();
        self.places.truncate(outer);
        block
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) -> Option<String> {
        let (some, new) = (self.place(|_| true)?, Type::random(&mut self.rng, 0));
        let ty = if self.rng.bool() { some.ty.clone() } else { new };
        let (value, mutable) = (self.value(&ty, 2), self.place(|it| it.is_mutable)?);
        let (path, outer) = (&some.path, self.places.len());
        Some(match self.rng.u32(..if depth < 3 { 22 } else { 13 }) {
            0 => format!("(let {} {value})", self.bind(&ty, false)),
            1 => format!("(var {} {value})", self.bind(&ty, true)),
            2 => {
                format!("(declare-var {0} {1}) (set {0} {value})", self.bind(&ty, true), ty.text())
            }
            3 | 4 => format!("(set {} {})", mutable.path, self.value(&mutable.ty, 1)),
            5 => format!("(look {value})"),
            6 => format!("(drop {value})"),
            7 => format!("(both {path} {value})"),
            8 => format!("(touch {})", mutable.path),
            9 => format!("(borrow {} {value})", self.bind(&ty, false)),
            10 => format!("(borrow-mut {} {})", self.bind(&mutable.ty, true), mutable.path),
            11 if is_in_loop => "(if flag (break))".to_owned(),
            11 => "(if flag (return))".to_owned(),
            12 => "(if flag (throw 6))".to_owned(),
            13 => format!("(do {})", self.block(depth, is_in_loop)),
            14 => {
                let [then, otherwise] = [(); 2].map(|()| self.block(depth, is_in_loop));
                format!("(if flag (do {then}) {otherwise})")
            }
            15 => {
                let body = self.block(depth, true);
                format!("(var i 0) (loop (if (< 1 i) (break)) (set i (+ i 1)) {body})")
            }
            16 => {
                let [body, handler] = [(); 2].map(|()| self.block(depth, is_in_loop));
                format!("(try Int {body} (catch {handler}))")
            }
            17 => format!("(run (lambda (block (throws Int)) {}))", self.block(depth, false)),
            18 => format!("(call (lambda (closure (throws Int)) {}))", self.block(depth, false)),
            19 => {
                let subject = self.place(|it| it.is_mutable && matches!(it.ty, Type::Maybe(_)))?;
                let Type::Maybe(inner) = &subject.ty else { return None };
                let (name, arm) = (self.bind(inner, true), self.block(depth, is_in_loop));
                self.places.truncate(outer);
                format!("(match-inout {} (just {name} {arm}) (default))", subject.path)
            }
            kind => {
                let known = self.place(|it| matches!(it.ty, Type::Maybe(_))).map(|it| it.ty);
                let inner = if let Some(Type::Maybe(inner)) = known { *inner } else { ty };
                let subject = self.value(&Type::Maybe(inner.clone().into()), 3);
                let (name, arm) = (self.bind(&inner, false), self.block(depth, is_in_loop));
                self.places.truncate(outer);
                let form = if kind == 20 { "match" } else { "match-own" };
                format!("({form} {subject} (just {name} {arm}) (default))")
            }
        })
    }
}
