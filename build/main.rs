mod stamp;
mod static_link;

fn main() -> std::io::Result<()> {
    stamp::emit()?;
    static_link::emit()
}
