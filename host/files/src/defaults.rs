//! What is hidden and protected out of the box. These are plain comparisons, because compiling
//! them as globs would slow every start. All names are folded.

/// Starts the names of a commit's temporary files.
pub(crate) const TEMPORARY: &str = ".toolyard-commit-";

/// Hidden as the second name below the first.
const HIDDEN_PAIRS: &[(&str, &str)] = &[
    (".cargo", "credentials"),
    (".cargo", "credentials.toml"),
    (".config", "gcloud"),
    (".config", "gh"),
    (".docker", "config.json"),
];

const PROTECTED_PAIRS: &[(&str, &str)] = &[(".github", "hooks")];

/// Version control, secrets and credentials.
pub(crate) fn hides(parent: &str, name: &str) -> bool {
    let extension = extension(name);
    let is_env = name == ".env"
        || name.starts_with(".env.") && !matches!(extension, "example" | "sample" | "template");
    let is_key = has_key_extension(name)
        || ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|key| name.starts_with(key))
            && extension != "pub";
    is_env
        || is_key
        || matches!(name, ".git" | ".hg" | ".jj" | ".svn")
        || matches!(name, ".ssh" | ".gnupg" | ".aws" | ".azure" | ".kube" | ".vault-token")
        || matches!(name, ".netrc" | "_netrc" | ".npmrc" | ".pypirc" | ".pgpass")
        || matches!(name, ".git-credentials" | "application_default_credentials.json")
        || name.starts_with(TEMPORARY)
        || HIDDEN_PAIRS.contains(&(parent, name))
}

/// Whether no default hides a name, in whatever folder. It need not be folded.
pub(crate) fn never_hide(name: &str) -> bool {
    let is_free = |name: &str| !hides("", name) && HIDDEN_PAIRS.iter().all(|(_, it)| *it != name);
    match name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        true => is_free(name),
        false => is_free(&crate::paths::fold(name)),
    }
}

pub(crate) fn has_key_extension(name: &str) -> bool {
    matches!(extension(name), "pem" | "key" | "p12" | "pfx" | "ppk" | "jks" | "keystore")
}

fn extension(name: &str) -> &str {
    name.bytes().rposition(|byte| byte == b'.').map_or("", |dot| &name[dot + 1..])
}

/// The files from which agents, editors, git hooks and shells start programs unasked.
pub(crate) fn protects(parent: &str, name: &str) -> bool {
    matches!(name, ".mcp.json" | ".claude" | ".claude.json" | ".codex" | ".cursor" | ".pi")
        || matches!(name, ".gemini" | ".opencode" | "opencode.json" | "opencode.jsonc")
        || matches!(name, ".windsurf" | ".roo" | ".kiro" | ".continue")
        || matches!(name, ".vscode" | ".zed" | ".idea" | ".devcontainer" | ".devcontainer.json")
        || matches!(name, ".nvim.lua" | ".exrc" | ".dir-locals.el")
        || matches!(name, ".husky" | ".githooks" | ".pre-commit-config.yaml" | ".gitconfig")
        || matches!(name, "lefthook.yml" | ".lefthook.yml" | "lefthook-local.yml")
        || matches!(name, ".envrc" | ".direnv" | "mise.toml" | ".mise.toml")
        || matches!(name, ".bashrc" | ".bash_profile" | ".profile" | ".zshrc" | ".zshenv")
        || name.ends_with(".code-workspace")
        || PROTECTED_PAIRS.contains(&(parent, name))
}

/// Whether a default names something below a folder of this name.
pub(crate) fn start_with(name: &str) -> bool {
    HIDDEN_PAIRS.iter().chain(PROTECTED_PAIRS).any(|(parent, _)| *parent == name)
}
