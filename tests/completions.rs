//! Shell completions, through the binary.

#[test]
fn bash_completions_register_the_command() {
    let run =
        assert_cmd::cargo_bin_cmd!("hustings").args(["completions", "bash"]).assert().success();
    assert!(String::from_utf8_lossy(&run.get_output().stdout).contains("complete -F _hustings"));
}
