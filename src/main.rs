fn main() {
    klane::main()
}
