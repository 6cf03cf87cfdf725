use serde_json::json;
use toolyard::{Host, Point};

#[tokio::main]
async fn main() -> Result<(), toolyard::Error> {
    // `bundled` adds the tools that come with toolyard.
    let host = Host::builder().workspace("./repo").bundled().build().await?;

    // This agent may use the editing tools, except the one that deletes.
    let coder = host.scope().child().allow("group:editing").deny("delete_file").build()?;

    // Send these with your request to the model.
    let tools = coder.tools().to_anthropic();
    println!("The first tool is {}.", tools[0]["name"]);

    // A checkpoint marks this moment, so that you can come back to it.
    let start = coder.checkpoint(None).await?;

    // Run the call that the model asks for, and send `answer.text()` back to it.
    let arguments = json!({ "path": "app.py", "old_text": "helo", "new_text": "hello" });
    let answer = coder.call("edit_file", arguments).await?;
    print!("{}", answer.change().diff());

    // A rewind takes back all that the scope has changed since the checkpoint.
    coder.rewind(Point::To(start)).await?;
    print!("{}", coder.call("read_file", json!({ "path": "app.py" })).await?.text());

    host.shutdown().await;
    Ok(())
}
