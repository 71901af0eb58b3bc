//! The scripted model as a program. It prints its base URL, and serves until stdin closes.
//!
//! `POST /script` appends a JSON array of replies, `POST /release` lets a held reply go on, and
//! `GET /requests` gives the bodies received so far. These paths are beside `/v1`, not under it.

mod server;
mod wires;

fn main() {
    let model = server::Model::start([]);
    println!("{}", model.url());
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
}
